/**
 * A page is filled after it has loaded, which is too late for the browser to scroll it. This gives
 * the function to call after each filling. It goes to where the page was left, or else to the chosen
 * line or the URL's anchor, until the user takes over.
 */
export function keepPlace(): () => void {
  const leftAt: number | undefined = history.state?.top;
  let isAiming = true;
  history.scrollRestoration = "manual";

  const save = (): void => history.replaceState({ top: scrollY }, "");
  addEventListener("click", save, true);
  addEventListener("scrollend", () => isAiming && leftAt ? undefined : save());
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => isAiming = false, { capture: true, passive: true });
  }

  return () => {
    if (!isAiming) return;
    const chosen = document.querySelector(".chosen mark") ?? document.querySelector(".chosen");
    if (chosen) chosen.scrollIntoView({ block: "center" });
    else if (leftAt) scrollTo(0, leftAt);
    else document.getElementById(location.hash.slice(1))?.scrollIntoView();
    // What is still to come may push it away again.
    const isThere = chosen ?? (leftAt && !location.hash && Math.abs(scrollY - leftAt) <= 1);
    if (isThere && !document.querySelector(".loading")) isAiming = false;
  };
}
