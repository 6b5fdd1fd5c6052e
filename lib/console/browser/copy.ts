// A button with `data-copies` copies the text of the element that it names.
document.addEventListener("click", async ({ target }) => {
  const button = (target as Element).closest<HTMLElement>("[data-copies]");
  const source = button?.dataset.copies && document.getElementById(button.dataset.copies);
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => button.textContent = "Copy", 2000);
});
