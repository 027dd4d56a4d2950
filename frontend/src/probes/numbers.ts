const LEAST_WHOLE = 1000;

/** Enough digits to recognise the number, and no more. */
export function amount(value: number): string {
  const size = Math.abs(value);
  if (size > 0 && size < 1) return value.toLocaleString("en", { maximumSignificantDigits: 3 });
  return value.toLocaleString("en", { maximumFractionDigits: size < LEAST_WHOLE ? 2 : 0 });
}

export function briefAmount(value: number): string {
  if (Math.abs(value) < 10 * LEAST_WHOLE) return amount(value);
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

/** Only none is 0%, and only all is 100%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  const digits = share < 0.1 || share > 0.99 ? 1 : 0;
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits: digits });
}

/** "+42%" or "×100". Empty where a ratio would mean nothing. */
export function change(value: number | null, usual: number | null): string {
  if (value === null || !usual || usual < 0 || value < 0) return "";
  const ratio = value / usual;
  if (ratio >= 3) return `×${briefAmount(Number(ratio.toPrecision(2)))}`;
  const points = Math.round((ratio - 1) * 100);
  if (points === -100 && value > 0) return `÷${briefAmount(Number((1 / ratio).toPrecision(2)))}`;
  return `${points > 0 ? "+" : points < 0 ? "−" : "±"}${Math.abs(points)}%`;
}

/** For a usual figure or an effect, whose hundredths would claim too much. */
export const roughAmount = (value: number) => amount(Math.abs(value) >= 100 ? Math.round(value) : value);

const sign = (value: number) => (value > 0 ? "+" : value < 0 ? "−" : "");

export const signedAmount = (value: number) => sign(value) + roughAmount(Math.abs(value));

/** Rounded as the server's sentences are, so that the two never differ. */
export function signedShare(share: number): string {
  const size = Math.abs(share);
  const digits = size < 0.0995 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 };
  return sign(share) + size.toLocaleString("en", { style: "percent", ...digits });
}
