import { useMutation } from "@tanstack/react-query";
import { setTag, useMay } from "../api/queries";
import type { LostTag } from "../api/types";
import { ShortList } from "../ui/ShortList";

/** Tags set in the page whose column is gone, or was renamed to nobody can say what. */
export function LostTags({ lost }: { lost: LostTag[] }) {
  if (lost.length === 0) return null;
  return (
    <section aria-label="Lost their column">
      <h2 className="eyebrow">
        Lost their column <span className="amount">{lost.length}</span>
      </h2>
      <ShortList of={lost} limit={10} className="rows card">
        {(each) => <Row key={`${each.tag} ${each.ref}`} lost={each} />}
      </ShortList>
    </section>
  );
}

function Row({ lost: { tag, ref, candidates } }: { lost: LostTag }) {
  const mayEdit = useMay("edit");
  const { mutate, error, isPending } = useMutation({
    mutationFn: async (moveTo?: string) => {
      if (moveTo) await setTag({ ref: moveTo, tag, present: true });
      await setTag({ ref, tag, present: false });
    },
  });
  const button = (label: string, moveTo?: string) => (
    <button
      key={label}
      type="button"
      className="button slim"
      disabled={isPending || !mayEdit}
      onClick={() => mutate(moveTo)}
    >
      {label}
    </button>
  );
  return (
    <li className="lost-tag">
      <p>
        <span className="tag warn">{tag}</span> <strong className="mono">{ref}</strong>{" "}
        <span className="muted">
          {candidates.length > 0
            ? "may have been renamed. Each of these counts as tagged until you choose."
            : "is gone. The tag holds again if it comes back."}
        </span>
      </p>
      <p className="chips">
        {candidates.map((each) => button(`Move to ${each}`, each))}
        {button("Take it off")}
      </p>
      {error && (
        <p className="banner failed small" role="alert">
          {error.message}
        </p>
      )}
    </li>
  );
}
