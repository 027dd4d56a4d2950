import { Fragment } from "react";

const SHORT = 20;
const LAST_WORDS = /[_./-].{4,12}$/u;
const LAST_LETTERS = /.{8}$/u;

/** A long name is cut in the middle, because a warehouse's names tend to differ at their ends. A title is not. */
export function Name({ children: name }: { children: string }) {
  if (name.length <= SHORT || /\s/.test(name)) return <strong className="clip">{name}</strong>;
  const cut = name.search(LAST_WORDS.test(name) ? LAST_WORDS : LAST_LETTERS);
  return (
    <strong className="name">
      <span className="clip">{name.slice(0, cut)}</span>
      {name.slice(cut)}
    </strong>
  );
}

/** All of a name, which breaks between its words where it must. */
export function WholeName({ children: name }: { children: string }) {
  const words = [...name.matchAll(/[^_./]*[_./]+|.+/gsu)];
  return words.map(({ 0: word, index }) => (
    <Fragment key={index}>
      {word}
      <wbr />
    </Fragment>
  ));
}
