/** Keeps a button and its page still while a claim is in flight. */

/**
 * Runs `action` on each click. Until it ends, the button is disabled and leaving the page needs a
 * confirmation. Returns a function that removes the listener.
 */
export function guardButton(button: HTMLButtonElement, action: () => Promise<unknown>): () => void {
  const confirmLeaving = (event: Event) => event.preventDefault();
  const onClick = async (event: Event) => {
    event.preventDefault();
    const focused = document.activeElement === button;
    button.disabled = true;
    button.setAttribute("aria-busy", "true");
    addEventListener("beforeunload", confirmLeaving);
    try {
      await action();
    } finally {
      removeEventListener("beforeunload", confirmLeaving);
      button.removeAttribute("aria-busy");
      button.disabled = false;
      // Disabling a button takes the keyboard's focus from it.
      if (focused && document.activeElement === document.body) button.focus();
    }
  };
  button.addEventListener("click", onClick);
  return () => button.removeEventListener("click", onClick);
}
