import { useQuery } from "@tanstack/react-query";
import { CalendarDays, ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";
import { traceQuery, useOverview } from "../api/queries";
import { amend, useRoute } from "../app/navigation";
import { useKeys } from "../app/useKeys";
import { describePeriod, shiftPeriod } from "../ui/time";
import { PeriodDialog } from "./PeriodDialog";

export function PeriodControl() {
  const overview = useOverview().data;
  const route = useRoute();
  // A walk with no period has its own default, which an earlier moment or a removed node moves back.
  const { data: trace, isPlaceholderData } = useQuery({ ...traceQuery(route), enabled: false });
  const shown = route.page === "trace" && !isPlaceholderData ? trace?.period.label : undefined;
  const period = route.period ?? shown ?? overview?.period.label ?? "";
  const [choosing, setChoosing] = useState(false);
  const shift = (days: number) => period && amend({ period: shiftPeriod(period, days) });
  useKeys({ "[": () => shift(-1), "]": () => shift(1), p: () => setChoosing(true) });
  return (
    <>
      <div className="period">
        <button type="button" aria-label="Previous day" title="Previous day ([)" onClick={() => shift(-1)}>
          <ChevronLeft />
        </button>
        <button
          type="button"
          className="period-label"
          title="Choose a period (p)"
          onClick={() => setChoosing(true)}
        >
          <CalendarDays />
          <span className="clip">{describePeriod(period) || "Period"}</span>
        </button>
        <button type="button" aria-label="Next day" title="Next day (])" onClick={() => shift(1)}>
          <ChevronRight />
        </button>
      </div>
      {choosing && <PeriodDialog period={period} overview={overview} onClose={() => setChoosing(false)} />}
    </>
  );
}
