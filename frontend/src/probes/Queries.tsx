import "./probes.css";
import { CopyButton } from "../ui/CopyButton";
import { Status } from "../ui/Status";

export function QueryText({ sql }: { sql: string }) {
  return (
    <div className="query-text">
      <pre className="verbatim">{sql}</pre>
      <CopyButton text={sql} label="Copy" small />
    </div>
  );
}

/** A probe that gave no answer. It must never read as a clean result. */
export function Unanswered({ error, retry }: { error: string; retry?: () => void }) {
  return (
    <div className="unanswered" role="alert">
      <p className="chips">
        <Status status="unknown">unknown</Status>
        {retry && (
          <button type="button" className="link small" onClick={retry}>
            Try again
          </button>
        )}
      </p>
      <pre className="verbatim">{error}</pre>
    </div>
  );
}
