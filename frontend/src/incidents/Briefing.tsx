import "./incidents.css";
import { useQuery } from "@tanstack/react-query";
import { MessageSquare, Siren } from "lucide-react";
import { useSyncExternalStore } from "react";
import { useMay } from "../api/queries";
import { navigate, RouteLink, useRoute } from "../app/navigation";
import { CopyButton } from "../ui/CopyButton";
import { InlineFailure } from "../ui/Failure";
import { Outdated } from "../ui/outdated";
import { Facts } from "./Facts";
import { IncidentStatus } from "./IncidentList";
import { briefingQuery, toIncident, useOpening } from "./queries";

const PHONE = "(max-width: 760px)";

function onResize(listener: () => void) {
  const media = matchMedia(PHONE);
  media.addEventListener("change", listener);
  return () => media.removeEventListener("change", listener);
}

interface Props {
  onSuspect: (node: string) => void;
  /** The leading suspect of a bisection, which the summary knows nothing of. */
  probed?: string;
}

/** The top of a walk. It is mounted twice: as a strip for a laptop, and within the first pane for a phone. */
export function Briefing({ on, ...props }: Props & { on: "laptop" | "phone" }) {
  const isPhone = useSyncExternalStore(onResize, () => matchMedia(PHONE).matches);
  return isPhone === (on === "phone") ? <Brief {...props} /> : null;
}

function Brief({ onSuspect, probed }: Props) {
  const route = useRoute();
  const { data, error, refetch, isPlaceholderData, isFetching } = useQuery(briefingQuery(route));
  const mayEdit = useMay("edit");
  const opening = useOpening();
  if (!data)
    return (
      <aside className="briefing" aria-label="In brief">
        {error ? <InlineFailure error={error} retry={refetch} /> : <p className="faint">Summing up</p>}
      </aside>
    );
  const { summary, chat, incidents } = data;
  const incident = incidents[0];
  const open = () => opening.mutate(route, { onSuccess: ({ id }) => navigate(toIncident(route, id)) });
  return (
    <aside
      className="briefing"
      aria-label="In brief"
      aria-busy={isPlaceholderData}
      data-alarm={summary.suspect?.confident}
    >
      {summary.symptom && (
        <p className="wrong" title={summary.title}>
          {summary.title}
        </p>
      )}
      {opening.error ? (
        <InlineFailure error={opening.error} retry={open} />
      ) : (
        <Facts summary={summary} onSuspect={onSuspect} />
      )}
      <div className="brief-actions">
        {probed && probed !== summary.suspect?.node && (
          <button type="button" className="button primary" title={probed} onClick={() => onSuspect(probed)}>
            Probes point elsewhere
          </button>
        )}
        {incident && (
          <RouteLink className="button" to={toIncident(route, incident.id)} title={incident.summary.title}>
            Incident {incident.id} <IncidentStatus incident={incident} />
          </RouteLink>
        )}
        {mayEdit && !incidents.some((each) => each.summary.suspect?.node === summary.suspect?.node) && (
          <button type="button" className="button" disabled={opening.isPending} onClick={open}>
            <Siren /> Open incident
          </button>
        )}
        <Outdated value={isPlaceholderData || isFetching}>
          <CopyButton label="Copy for chat" icon={MessageSquare} text={chat} />
        </Outdated>
      </div>
    </aside>
  );
}
