import { useEffect } from "react";
import type { Evidence, NodeDetail, Note, Walk } from "../api/types";
import { Confirmation } from "../probes/Confirmation";
import { count } from "../ui/words";
import { cites, Fact } from "./Fact";
import type { Jump } from "./SqlView";

interface Props {
  notes: Note[];
  walk?: Walk;
  detail?: NodeDetail;
  sought?: Evidence;
  onJump: (jump: Jump) => void;
}

export function Hazards({ notes, walk, detail, sought, onJump }: Props) {
  const symptom = walk?.symptom;
  const meant = notes.find((note) => cites(sought, note));
  useEffect(() => {
    if (sought && meant?.statement && meant.line) onJump({ statement: meant.statement, line: meant.line });
  }, [sought, meant, onJump]);

  function list(some: Note[], className: string) {
    const fitting = some.filter(({ symptoms }) => symptom && symptoms.includes(symptom));
    return (
      <ul className={className}>
        {some.map((note) => (
          <li key={`${note.rule} ${note.line} ${note.message}`} title={note.rule} data-cited={note === meant}>
            <Message note={note} detail={detail} onJump={onJump} />{" "}
            {fitting.length < some.length && fitting.includes(note) && (
              <span className="tag">fits the symptom</span>
            )}
            {walk && note.hazard && <Confirmation note={note} walk={walk} />}
          </li>
        ))}
      </ul>
    );
  }
  const [shown, folded] = [notes.filter((note) => note.shown), notes.filter((note) => !note.shown)];
  const ruledOut = folded.filter(({ settled }) => settled?.outcome === "ruled-out").length;
  return (
    <Fact label="Could corrupt" sought={sought}>
      {notes.length === 0 && <p className="muted">No known hazard.</p>}
      {shown.length > 0 && list(shown, "hazards")}
      {folded.length > 0 && (
        <details className="fold" open={(shown.length === 0 && folded.length <= 2) || meant?.shown === false}>
          <summary>
            {shown.length > 0 ? `${folded.length} less likely` : count(folded.length, "possible hazard")}
            {ruledOut > 0 && ` (${ruledOut} ruled out)`}
          </summary>
          {list(folded, "hazards muted")}
        </details>
      )}
    </Fact>
  );
}

/** Where the sentence names its line, those words are the link; otherwise one follows it. */
function Message({ note, detail, onJump }: { note: Note } & Pick<Props, "detail" | "onJump">) {
  const { message, statement = "", line } = note;
  const firstLine = detail?.statements.find(({ id }) => id === statement)?.line;
  if (!line || firstLine === undefined) return message;
  const inFile = firstLine + line - 1;
  const named = new RegExp(`\\(lines? ${inFile}\\)|\\blines? ${inFile}\\b`).exec(message);
  return (
    <>
      {named ? message.slice(0, named.index) : `${message} `}
      <button type="button" className="link" onClick={() => onJump({ statement, line })}>
        {named?.[0] ?? `line ${inFile}`}
      </button>
      {named && message.slice(named.index + named[0].length)}
    </>
  );
}
