// Adds lines to the log. While the reader has scrolled up, new lines are held back, because making
// room for them would remove the lines that are being read.
const END_PX = 4;
const held = document.createDocumentFragment();
let [keep, endTop] = [0, 0];

const isAtEnd = (list: Element): boolean =>
  list.scrollHeight - list.scrollTop - list.clientHeight < END_PX;

function trim(parent: ParentNode): void {
  for (let extra = parent.childElementCount - keep; extra > 0; extra--) {
    parent.firstElementChild?.remove();
  }
}

function release(list: Element): void {
  list.append(held);
  trim(list);
  list.scrollTop = list.scrollHeight;
  endTop = list.scrollTop;
  list.classList.remove("paused");
}

const lines = document.getElementById("lines");
lines?.addEventListener("scroll", () => {
  if (lines.classList.contains("paused") && isAtEnd(lines)) release(lines);
});
document.getElementById("resume")?.addEventListener("click", () => lines && release(lines));

export function appendLines(list: HTMLElement, more: HTMLElement): void {
  keep = Number(more.dataset.keep);
  if (more.dataset.scroll === "stay") return list.append(...more.children);
  if (list.childElementCount === 0) held.replaceChildren();
  held.append(...more.children);
  trim(held);
  if (isAtEnd(list) || list.scrollTop >= endTop) release(list);
  else list.classList.toggle("paused", held.childElementCount > 0);
}
