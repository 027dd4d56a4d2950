import "./tags.css";
import { useQuery } from "@tanstack/react-query";
import { tagsQuery } from "../api/queries";
import type { Landing, Spread } from "../api/types";
import { amend, RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { useTitle } from "../app/useTitle";
import { CopyButton } from "../ui/CopyButton";
import { Failure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { Outdated } from "../ui/outdated";
import { ShortList } from "../ui/ShortList";
import { Tabs } from "../ui/Tabs";
import { Landings } from "./Landings";
import { LostTags } from "./LostTags";

export function TagsPage() {
  const route = useRoute();
  const { data, error, refetch, isFetching } = useQuery(tagsQuery());
  useTitle("Personal data");
  if (error) return <Failure error={error} retry={refetch} />;
  if (!data) return <Loading>Following the tags</Loading>;
  const wanted = route.tag?.toLowerCase();
  const named = data.tags.find(({ tag }) => tag === wanted);
  const spread = named ?? data.tags.find(({ tag }) => tag === "pii") ?? data.tags[0];
  if (!spread && data.lost.length === 0) return <NoTags />;
  return (
    <main className="page narrow report tags-page">
      <header className="page-head">
        <h1>Where tagged data goes</h1>
        <p className="muted">
          A tag follows a column's values downstream, until a mask or a count stops it. Set one under Columns
          in any walk, in dbt or in lineage.yaml.
        </p>
      </header>
      {wanted && !named && <p className="banner warn">No column has the tag “{route.tag}”.</p>}
      <LostTags lost={data.lost} />
      {spread && (
        <Outdated value={isFetching}>
          <Tabs
            label="Tags"
            tabs={Object.fromEntries(data.tags.map(({ tag }) => [tag, tag]))}
            current={spread.tag}
            onChange={(tag) => amend({ tag }, "replace")}
          />
          <Where key={spread.tag} spread={spread} />
        </Outdated>
      )}
    </main>
  );
}

function Where({ spread: { landings, stops, erase_order, delete_from, rebuild_after } }: { spread: Spread }) {
  const route = useRoute();
  const byNode = new Map<string, Landing>(landings.map((each) => [each.node, each]));
  const link = (node: string) => (
    <RouteLink className="link" to={toTrace(route, node)}>
      {node}
    </RouteLink>
  );
  const deleted = new Set(delete_from);
  const steps = (heading: string, meaning: string, copy: string, order: string[], first: number) => (
    <section aria-label={heading}>
      <header>
        <h2 className="eyebrow">
          {heading} <span className="amount">{order.length.toLocaleString("en")}</span>
        </h2>
        <p className="muted small">{meaning}</p>
        <CopyButton text={order.join("\n")} label={copy} small />
      </header>
      <ShortList of={order} limit={20} className="rows card">
        {(node, index) => (
          <li key={node}>
            <span className="faint ordinal">{first + index}</span> {link(node)}{" "}
            <span className="tag">{deleted.has(node) ? "delete the rows" : "rebuild"}</span>{" "}
            <span className="muted mono">{byNode.get(node)?.columns.join(", ")}</span>
          </li>
        )}
      </ShortList>
    </section>
  );
  return (
    <>
      <Landings byNode={byNode} />
      <section aria-label="Where it stops">
        <h2 className="eyebrow">
          Where it stops <span className="amount">{stops.length}</span>
        </h2>
        {stops.length === 0 ? (
          <p className="muted">
            Nowhere. Declare a hashed or blanked column with <code>masks</code> in lineage.yaml.
          </p>
        ) : (
          <ShortList of={stops} limit={10} className="rows card">
            {({ node, message }) => (
              <li key={`${node} ${message}`}>
                {link(node)} <span className="muted">{message}</span>
              </li>
            )}
          </ShortList>
        )}
      </section>
      {steps(
        "Deletion order",
        "For a deletion request, clear each of these in turn.",
        "Copy order",
        erase_order,
        1,
      )}
      {rebuild_after.length > 0 &&
        steps(
          "Afterwards",
          "These hold none of it, but may keep a row about the person.",
          "Copy these",
          rebuild_after,
          erase_order.length + 1,
        )}
    </>
  );
}

function NoTags() {
  return (
    <main className="page">
      <div className="notice">
        <h1>No column has a tag yet</h1>
        <p className="muted">
          Tag a column that holds personal data, and Walkback shows where its values land and where they leave
          the platform. Use Tag under Columns in any walk, a column's <code>tags</code> in dbt, or
          lineage.yaml:
        </p>
        <pre className="verbatim">
          {"nodes:\n  shop.customers:\n    columns:\n      email: {tags: [pii]}"}
        </pre>
      </div>
    </main>
  );
}
