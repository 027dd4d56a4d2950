import type { CheckResult, Evidence, Health, Hop, LoadResult, Strip } from "../api/types";
import { Moment } from "../ui/Moment";
import { OutsideLink } from "../ui/OutsideLink";
import { ShortList } from "../ui/ShortList";
import { Status } from "../ui/Status";
import { describePeriod } from "../ui/time";
import { count } from "../ui/words";
import { cites, Fact } from "./Fact";
import { StripView } from "./StripView";

const CHECK_HEALTH: Record<CheckResult["status"], Health> = {
  pass: "ok",
  warn: "warn",
  fail: "failed",
  error: "failed",
};
const CHECK_WORDS = { pass: "passed", warn: "warned", fail: "failed", error: "could not run" };
const LOAD_HEALTH: Record<LoadResult["status"], Health> = {
  success: "ok",
  failed: "failed",
  skipped: "warn",
};

interface Props {
  /** Undefined while they load. */
  strips?: Strip[];
  period: string;
  sought?: Evidence;
}

export function Checks({ checks, strips, period, sought }: Props & { checks: CheckResult[] }) {
  const own = strips?.filter(({ kind }) => kind === "check") ?? [];
  const troubled = checks.filter(({ status }) => status !== "pass");
  const passed = checks.filter(({ status }) => status === "pass");
  // Evidence that cites no check is about those that did not pass.
  const isMeant = (check: CheckResult) =>
    sought !== undefined && (sought.subject ? cites(sought, check) : check.status !== "pass");
  const results = (some: CheckResult[]) => (
    <ShortList of={some} limit={5} keep={isMeant} className="results">
      {(check) => (
        <CheckItem
          key={`${check.id} ${check.period}`}
          check={check}
          period={period}
          open={isMeant(check)}
          cited={cites(sought, check)}
        />
      )}
    </ShortList>
  );
  return (
    <Fact label="Checks" sought={sought}>
      {checks.length === 0 && <Status status="unknown">No check ran for this period.</Status>}
      {troubled.length > 0 && results(troubled)}
      {own.length > 0 && (
        <ShortList of={own} limit={6} className="strips">
          {(strip) => (
            <li key={strip.label}>
              <StripView strip={strip} period={period} />
              <span className="clip mono" title={strip.label}>
                {strip.label}
              </span>
            </li>
          )}
        </ShortList>
      )}
      {passed.length > 0 && (
        <details className="fold" open={passed.some(isMeant)}>
          <summary>{passed.length} passed</summary>
          {results(passed)}
        </details>
      )}
    </Fact>
  );
}

interface CheckProps {
  check: CheckResult;
  period: string;
  open: boolean;
  cited: boolean;
}

function CheckItem({ check, period, open, cited }: CheckProps) {
  const figures = [
    check.value && `value ${check.value}`,
    check.threshold && `threshold ${check.threshold}`,
    check.period !== period && describePeriod(check.period),
  ];
  return (
    <li data-cited={cited}>
      <p className="chips">
        <Status status={CHECK_HEALTH[check.status]}>{CHECK_WORDS[check.status]}</Status>
        <span className="mono">
          {check.check}
          {check.column && !check.check.includes(check.column) && `(${check.column})`}
        </span>
        <span className="muted">{figures.filter(Boolean).join(" · ")}</span>
        {!check.on_path && <span className="tag">off this path</span>}
        {check.chronic && check.status !== "pass" && <span className="tag">as usual</span>}
      </p>
      {check.message && <pre className="verbatim">{check.message}</pre>}
      {check.sql && (
        <details className="fold" open={open}>
          <summary>The check's SQL</summary>
          <pre className="verbatim">{check.sql}</pre>
        </details>
      )}
    </li>
  );
}

export function Loads({
  state: { freshness, loads },
  strips,
  period,
  sought,
}: Props & { state: Hop["state"] }) {
  const strip = strips?.find(({ kind }) => kind === "load");
  const troubled = loads.filter(({ status, error }) => status !== "success" || error);
  const results = (some: LoadResult[]) => (
    <ShortList of={some} limit={5} className="results">
      {(load) => <LoadItem key={`${load.period} ${load.loaded_at} ${load.partition}`} load={load} />}
    </ShortList>
  );
  return (
    <Fact label="Loads" sought={sought}>
      {freshness ? <p>{freshness}</p> : <Status status="unknown">No load is on record.</Status>}
      {strip && <StripView strip={strip} period={period} />}
      {troubled.length > 0 && results(troubled)}
      {loads.length > 1 && (
        <details className="fold" open={sought !== undefined}>
          <summary>All {loads.length} loads</summary>
          {results(loads)}
        </details>
      )}
    </Fact>
  );
}

function LoadItem({ load }: { load: LoadResult }) {
  const figures = [
    load.rows !== null && count(load.rows, "row"),
    load.partition,
    load.job,
    load.duration_seconds !== null && `${Math.round(load.duration_seconds)} s`,
  ];
  return (
    <li>
      <p className="chips">
        <Status status={LOAD_HEALTH[load.status]}>
          {load.status === "success" ? "loaded" : load.status}
        </Status>
        <Moment at={load.loaded_at} />
        <span className="muted">{figures.filter(Boolean).join(" · ")}</span>
        <OutsideLink url={load.url}>Log</OutsideLink>
      </p>
      {load.error && <pre className="verbatim failed">{load.error}</pre>}
    </li>
  );
}
