import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ReactNode;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("input")?.select();
    dialog.current?.querySelector("input")?.focus();
  }, []);
  return (
    // React also delivers the closing of a dialog that was opened from this one.
    <dialog
      ref={dialog}
      className="dialog card"
      aria-label={title}
      closedby="any"
      onClose={({ target }) => target === dialog.current && onClose()}
    >
      <header>
        <h2>{title}</h2>
        <button
          type="button"
          className="button quiet"
          aria-label="Close"
          onClick={() => dialog.current?.close()}
        >
          <X />
        </button>
      </header>
      {children}
    </dialog>
  );
}
