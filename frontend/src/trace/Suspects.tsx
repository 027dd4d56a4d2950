import type { Walk } from "../api/types";
import { navigate, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { signedShare } from "../probes/numbers";
import { Name, Sentence } from "../ui/Name";
import { ShortList } from "../ui/ShortList";
import { Leads } from "./Leads";
import { LEADING_SUSPECTS } from "./marks";
import type { Stepping } from "./useStepping";

export function Suspects({ walk, stepping }: { walk: Walk; stepping: Stepping }) {
  const { selected, listing, titleOf, open } = stepping;
  const route = useRoute();
  if (!walk.verdict && walk.suspects.length === 0) return null;
  const remark = beyondTheSummary(walk);
  return (
    <section className="suspects" aria-label="Suspects">
      <h2 className="eyebrow">Suspects{walk.replay && !walk.replay.failed && ", with replay"}</h2>
      {remark && (
        <p className="verdict">
          <Sentence>{remark}</Sentence>
        </p>
      )}
      <ShortList of={walk.suspects} limit={LEADING_SUSPECTS} className="suspect-list">
        {({ node, headline, confident, confirmed, ruled_out, share, long_standing }, index) => (
          <li key={node}>
            <button
              type="button"
              className="suspect"
              aria-current={node === selected.node}
              // Replay can blame a node that came onto the path after the period.
              onClick={() => (listing.byNode.has(node) ? open(node) : navigate(toTrace(route, node)))}
            >
              <span className={confident ? "rank confident" : "rank"}>{index + 1}</span>
              <Name>{titleOf(node)}</Name>
              <span className="faint small">
                {(confirmed && "confirmed") ||
                  (ruled_out && "ruled out") ||
                  (long_standing ? "long-standing" : confident ? "likely" : "possible")}
              </span>
              <span className={confident ? "headline confident" : "headline"}>
                {headline}
                {typeof share === "number" && ` (${signedShare(share)})`}
              </span>
            </button>
          </li>
        )}
      </ShortList>
      <Leads walk={walk} stepping={stepping} />
    </section>
  );
}

/** The verdict, less what the summary above and the first suspect below already say. */
function beyondTheSummary({
  verdict,
  suspects: [first],
  replay,
  diagnosis,
  comparison,
  judged_in,
}: Walk): string {
  if (!first && comparison) return verdict;
  if (judged_in?.length) return verdict;
  if (!first && replay?.failed) return "Unknown: the replay failed, so nothing is ruled out.";
  if (!first && diagnosis?.cleared.length === 0) return "Unknown: the replay could rule nothing out.";
  if (!first) return diagnosis?.not_replayed.length ? "None in what could be replayed." : "None found.";
  const [, ...after] = verdict.split(`: ${first.headline}.`);
  return first.confident && after.length > 0 ? after.join("").trim() : verdict;
}
