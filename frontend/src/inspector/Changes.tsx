import type { Change, Evidence } from "../api/types";
import { changeKey, matters } from "../trace/labels";
import { Moment } from "../ui/Moment";
import { diffLines } from "./diff";
import { cites, Fact } from "./Fact";

export function Changes({ changes, sought }: { changes: Change[]; sought?: Evidence }) {
  if (changes.length === 0) return null;
  return (
    <Fact label="Changed" sought={sought}>
      {changes.map((change) => (
        <details
          key={changeKey(change)}
          className="fold change"
          open={matters(change) || cites(sought, change)}
          data-cited={cites(sought, change)}
        >
          <summary>
            {change.summary} {change.later && <span className="tag">after the period</span>}
          </summary>
          <p className="muted small">
            <Moment at={change.at} />
            {[change.author, change.commit.slice(0, 8), change.file]
              .filter(Boolean)
              .map((part) => ` · ${part}`)}
          </p>
          {change.diff && (
            <pre className="verbatim diff">
              {diffLines(change.diff).map(({ number, kind, text }) => (
                <span key={number} className={kind}>
                  {text}
                </span>
              ))}
            </pre>
          )}
        </details>
      ))}
    </Fact>
  );
}
