// A page is filled after it has loaded, which is too late for the browser to restore its scrolling.
const leftAt: number | undefined = history.state?.top;
let isRestoring = true;
history.scrollRestoration = "manual";

const save = (): void => history.replaceState({ top: scrollY }, "");
addEventListener("click", save, true);
addEventListener("scrollend", () => isRestoring && leftAt ? undefined : save());
for (const type of ["wheel", "pointerdown", "keydown"]) {
  addEventListener(type, () => isRestoring = false, { capture: true, passive: true });
}

/** Scrolls to the chosen line, to where the page was left or to its anchor, until the user acts. */
export function restorePlace(): void {
  if (!isRestoring) return;
  const chosen = document.querySelector(".chosen mark") ?? document.querySelector(".chosen");
  if (chosen) chosen.scrollIntoView({ block: "center" });
  else if (leftAt) scrollTo(0, leftAt);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
  // Parts that are still loading may move the place again.
  const isThere = chosen ?? (leftAt && !location.hash && Math.abs(scrollY - leftAt) <= 1);
  if (isThere && !document.querySelector(".loading")) isRestoring = false;
}
