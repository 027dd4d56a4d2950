import { useQuery } from "@tanstack/react-query";
import { Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useRef, useState } from "react";
import { queryClient, searchQuery } from "../api/queries";
import type { Match } from "../api/types";
import { useKeys } from "../app/useKeys";
import { KindIcon } from "./KindIcon";
import { WholeName } from "./Name";

const PAUSE_MS = 90;

interface Props {
  label: string;
  placeholder: string;
  shortcut?: string;
  offers?: (match: Match) => boolean;
  onPick: (match: Match) => void;
}

/** Finds a tile, a table or a column as its name is typed. */
export function Finder({ label, placeholder, shortcut, offers = () => true, onPick }: Props) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [asked, setAsked] = useState("");
  const [focused, setFocused] = useState(false);
  const [active, setActive] = useState(0);
  const wanted = text.trim();
  const { data, error, isFetching } = useQuery(searchQuery(asked));
  const matches = (asked && data?.matches.filter(offers)) || [];
  const open = focused && wanted !== "";

  useKeys(shortcut ? { [shortcut]: () => input.current?.focus() } : {});
  useEffect(() => {
    const timer = setTimeout(() => setAsked(wanted), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [wanted]);

  function close() {
    setText("");
    input.current?.blur();
  }
  function go(match: Match | undefined) {
    if (!match) return;
    onPick(match);
    close();
  }
  async function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") close();
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      const step = event.key === "ArrowDown" ? 1 : -1;
      setActive((active + step + matches.length) % matches.length || 0);
    }
    if (event.key === "Enter" && wanted) {
      // The list on show may still be that of fewer letters.
      setAsked(wanted);
      const answer = await queryClient.fetchQuery(searchQuery(wanted)).catch(() => undefined);
      go(answer?.matches.filter(offers)[active]);
    }
  }

  return (
    <search className="search">
      <Search />
      <input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-expanded={open}
        aria-controls={id}
        aria-activedescendant={open && matches[active] ? `${id}-${active}` : undefined}
        placeholder={placeholder}
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          setActive(0);
        }}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={onKeyDown}
      />
      {shortcut && <kbd className="keys-only">{shortcut}</kbd>}
      {open && (
        <div className="matches card" id={id} role="listbox" aria-label="Matches">
          {matches.map((match, index) => (
            <MatchRow
              key={match.ref}
              id={`${id}-${index}`}
              match={match}
              active={index === active}
              onPick={go}
            />
          ))}
          {matches.length === 0 && (
            <p className="muted">
              {error?.message ??
                (isFetching || asked !== wanted ? "Searching…" : "No tile, table or column matches.")}
            </p>
          )}
        </div>
      )}
    </search>
  );
}

function MatchRow({
  id,
  match,
  active,
  onPick,
}: {
  id: string;
  match: Match;
  active: boolean;
  onPick: (match: Match) => void;
}) {
  const row = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (active) row.current?.scrollIntoView({ block: "nearest" });
  }, [active]);
  return (
    <button
      ref={row}
      id={id}
      type="button"
      role="option"
      aria-selected={active}
      tabIndex={-1}
      // The box would lose the focus, and close, before the click.
      onMouseDown={(event) => event.preventDefault()}
      onClick={() => onPick(match)}
    >
      <KindIcon kind={match.kind} />
      <span className="found">
        <span className="name">
          {match.column && (
            <span className="muted">
              <WholeName>{match.title}</WholeName>.<wbr />
            </span>
          )}
          <strong>
            <WholeName>{match.column ?? match.title}</WholeName>
          </strong>
        </span>
        <span className="clip faint">{match.context}</span>
      </span>
      <span className="tag">{match.column ? "column" : match.kind}</span>
    </button>
  );
}
