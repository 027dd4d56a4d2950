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
      {word}
      <wbr />
    </Fragment>
  ));
}
