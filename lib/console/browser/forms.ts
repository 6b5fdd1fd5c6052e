// Keeps search forms in the URL, asks before an action, and handles the `/` key.
const TYPING_MS = 150;
let typing: ReturnType<typeof setTimeout> | undefined;

function find(parent: ParentNode, selector: string): Element {
  const element = parent.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return element;
}

function search(form: HTMLFormElement): void {
  clearTimeout(typing);
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) if (value) query.append(name, String(value));
  history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
  form.dispatchEvent(new Event("query", { bubbles: true }));
}

async function act(form: HTMLFormElement, dialog: HTMLDialogElement): Promise<void> {
  const [button, output] = [find(form, ".danger"), find(form, "output")];
  button.toggleAttribute("disabled", true);
  const reply = await fetch(form.action, { method: "POST" }).catch(() => undefined);
  const text = await reply?.text() ?? "The console does not answer";
  button.toggleAttribute("disabled", false);
  output.textContent = reply?.ok ? "" : text;
  if (!reply?.ok) return;
  dialog.close();
  if (form.dataset.next) location.assign(form.dataset.next);
  else find(document, "#notice").textContent = text;
}

document.addEventListener("input", ({ target }) => {
  const { form, type } = target as HTMLInputElement;
  if (form?.role !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(search, /text|search/.test(type) ? TYPING_MS : 0, form);
});
document.addEventListener("submit", (event) => {
  const form = event.target as HTMLFormElement;
  if (event.submitter?.getAttribute("formmethod") === "dialog") return;
  event.preventDefault();
  const dialog = form.closest("dialog");
  if (dialog) act(form, dialog);
  else search(form);
});
document.addEventListener("click", ({ target }) => {
  const id = (target as Element).closest<HTMLElement>("[data-opens]")?.dataset.opens;
  if (id) (document.getElementById(id) as HTMLDialogElement).showModal();
});
document.addEventListener("keydown", (event) => {
  const field = document.querySelector<HTMLInputElement>("input[type=search]");
  if (event.key !== "/" || !field || (event.target as Element).matches("input")) return;
  event.preventDefault();
  field.focus();
  field.select();
});
