import type { ReactNode } from "react";
import { RouteLink } from "../app/navigation";
import { toTrace } from "../app/route";
import { signedShare } from "../probes/numbers";
import { ReplayStamp, sinceReplay } from "../replay/ReplayStamp";
import { Sentence } from "../ui/Name";
import { Status } from "../ui/Status";
import { type IncidentSummary, routeOf } from "./queries";

const TILES_NAMED = 2;

/** Since when, the leading suspect, the tiles affected and the owner. */
export function Facts({
  summary,
  onSuspect,
}: {
  summary: IncidentSummary;
  onSuspect?: (node: string) => void;
}) {
  const { suspect, replay, since_words, detail, tiles = [], tile_count = 0, owners = [] } = summary;
  const [names, owned] = [owners.join(", "), summary.owned_downstream];
  const walk = routeOf(summary);
  const named = tiles.slice(0, TILES_NAMED);
  const by = [suspect?.author, suspect?.commit?.slice(0, 8)].filter(Boolean).join(", ");
  return (
    <dl className="brief-facts">
      {since_words && <Item label="Since">{since_words}</Item>}
      {suspect ? (
        <Item
          label={suspect.confirmed ? "Confirmed cause" : suspect.confident ? "Likely cause" : "Best lead"}
          title={suspect.evidence.join("\n")}
          wide
        >
          <span className="cause">
            <RouteLink
              className="link"
              to={{ ...walk, hop: suspect.node }}
              {...(onSuspect && {
                onClick(event) {
                  event.preventDefault();
                  onSuspect(suspect.node);
                },
              })}
            >
              <Sentence>{suspect.title}</Sentence>
            </RouteLink>
            : {suspect.headline}
          </span>
          {typeof suspect.share === "number" && <strong> {signedShare(suspect.share)}</strong>}
          {by && <span className="muted"> ({by})</span>}
        </Item>
      ) : (
        <Item label="Finding" title={detail} wide>
          {detail}
        </Item>
      )}
      {replay && (
        <Item
          label="Replayed"
          title={[replay.user && `By ${replay.user}.`, sinceReplay(replay)].join(" ").trim()}
        >
          {replay.failed ? (
            <Status status="unknown">no figure</Status>
          ) : sinceReplay(replay) ? (
            <Status status="warn">out of date</Status>
          ) : (
            <ReplayStamp replay={replay} />
          )}
        </Item>
      )}
      {tile_count > (suspect || !onSuspect ? 0 : 1) && (
        <Item
          label={`${suspect ? "Tiles affected" : "Tiles"} (${tile_count.toLocaleString("en")})`}
          title={tiles.map(({ title }) => title).join("\n")}
          wide
        >
          {named.map(({ node, title }, index) => (
            <span key={node}>
              {index > 0 && ", "}
              <RouteLink to={toTrace(walk, node)}>{title}</RouteLink>
            </span>
          ))}
          {tile_count > named.length && <span className="muted"> and {tile_count - named.length} more</span>}
        </Item>
      )}
      {(summary.node || owners.length > 0) && (
        <Item
          label={owned ? "Owner downstream" : "Owner"}
          title={owned ? `None on record. Downstream, ${owned} is owned by ${names}.` : names}
        >
          {names || <span className="muted">None on record</span>}
        </Item>
      )}
    </dl>
  );
}

function Item(props: { label: string; title?: string; wide?: boolean; children: ReactNode }) {
  return (
    <div data-wide={props.wide} title={props.title}>
      <dt className="eyebrow">{props.label}</dt>
      <dd>{props.children}</dd>
    </div>
  );
}
