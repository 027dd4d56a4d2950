import { Fragment } from "react";
import { wordsOf } from "./nameLines";

export function Name({ children: name }: { children: string }) {
  return (
    <strong className="name">
      <WholeName>{name}</WholeName>
    </strong>
  );
}

/** All of a name, which breaks between its words where it must. */
export function WholeName({ children: name }: { children: string }) {
  return wordsOf(name).map(({ 0: word, index }) => (
    <Fragment key={index}>
      {index > 0 && <wbr />}
      {word}
    </Fragment>
  ));
}

/** Text that may quote long names. These break between their words, and short ones stay whole. */
export function Sentence({ children: text }: { children: string }) {
  return [...text.matchAll(/(\S{32,})|\S+\s*|\s+/gu)].map(({ 0: word, 1: long, index }) =>
    long ? <WholeName key={index}>{long}</WholeName> : word,
  );
}
