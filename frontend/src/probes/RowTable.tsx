import { EyeOff } from "lucide-react";
import type { Cell, RowSample } from "./types";

export const LIKE_A_KEY = /(^|_)(id|key|uuid|sk|no|number|code)$/;

export interface Picked {
  row: number;
  column: string;
  value: string;
}

interface Props {
  sample: RowSample;
  picked?: Picked;
  /** With it, any cell that has a value can be picked. The keyboard stops only at those that look like keys. */
  onPick?: (picked: Picked) => void;
}

export function RowTable({ sample: { title, columns, masked, rows, matched_on }, picked, onPick }: Props) {
  const keys = columns.filter((column) => LIKE_A_KEY.test(column) && !masked.includes(column));

  function content(cell: Cell, row: number, column: string) {
    if (masked.includes(column)) return <span className="faint">masked</span>;
    if (cell === null) return <span className="faint">null</span>;
    const value = String(cell);
    if (!onPick) return <span title={value}>{value}</span>;
    return (
      <button
        type="button"
        className={keys.includes(column) ? "link" : undefined}
        title={value}
        tabIndex={keys.length === 0 || keys.includes(column) ? 0 : -1}
        aria-pressed={picked?.row === row && picked.column === column}
        onClick={() => onPick({ row, column, value })}
      >
        {value}
      </button>
    );
  }

  return (
    <div className="row-table">
      <table className="mono" aria-label={`Rows of ${title}`}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th
                key={column}
                data-matched={matched_on.includes(column)}
                data-number={rows.some((cells) => typeof cells[index] === "number")}
              >
                {masked.includes(column) && <EyeOff />} {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...rows.entries()].map(([row, cells]) => (
            <tr key={row}>
              {columns.map((column, index) => (
                <td key={column} data-number={typeof cells[index] === "number"}>
                  {content(cells[index] ?? null, row, column)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
