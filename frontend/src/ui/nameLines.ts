/** Names are wrapped and not cut: a dbt project's neighbours may differ in any one word. */

/** Each with the separators that follow it. A pattern such as `*.json` is one word. */
export const wordsOf = (name: string) => [...name.matchAll(/(?=.)(?:\*\.|[^_./\s])*[_./\s]*/gsu)];

/** In widths of a small letter. */
export const widthOf = (text: string) => text.length + 0.25 * (text.match(/\p{Lu}/gu)?.length ?? 0);

/** As many words to a line as fit. The last of `most` lines takes all that is left. */
export function nameLines(name: string, room: number, most: number): string[] {
  const pieces = new RegExp(`.{1,${Math.floor(room)}}`, "gsu");
  const lines: string[] = [];
  for (const word of wordsOf(name).flatMap(([each]) => each.match(pieces) ?? [])) {
    const last = lines.at(-1);
    const joins = last !== undefined && (lines.length === most || widthOf((last + word).trim()) <= room);
    if (joins) lines[lines.length - 1] += word;
    else lines.push(word);
  }
  return lines;
}
