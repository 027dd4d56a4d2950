import { useSyncExternalStore } from "react";

const PHONE = "(max-width: 760px)";

function onResize(listener: () => void) {
  const media = matchMedia(PHONE);
  media.addEventListener("change", listener);
  return () => media.removeEventListener("change", listener);
}

export const useIsPhone = () => useSyncExternalStore(onResize, () => matchMedia(PHONE).matches);
