// The script of every page. Each element with `data-live` gets a WebSocket, whose messages are HTML.
// An element in a message replaces the one with the same ID or, with `data-keep`, adds lines to it.
import { Idiomorph } from "idiomorph";
import "./copy.ts";
import "./forms.ts";
import { appendLines } from "./lines.ts";
import { restorePlace } from "./place.ts";

const RETRY_MS = 2000;
/** A page hears from the console every second. A dead connection closes only much later. */
const SILENCE_MS = 10_000;

/** Changes an element in place, which keeps the focus, the selection and the scrolling. */
function update(shown: Element, wanted: Element): void {
  Idiomorph.morph(shown, wanted, {
    callbacks: {
      // Skipping an unchanged option also keeps the choice that the user has made.
      beforeNodeMorphed: (old, next) => !old.isEqualNode(next),
      // The user decides whether a dialog or a disclosure is open.
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
}

function show({ data }: MessageEvent<string>): void {
  const template = document.createElement("template");
  template.innerHTML = data;
  for (const part of [...template.content.children] as HTMLElement[]) {
    const target = document.getElementById(part.id);
    if (target) (part.dataset.keep ? appendLines : update)(target, part);
  }
  document.body.classList.remove("offline");
  restorePlace();
}

for (const element of document.querySelectorAll<HTMLElement>("[data-live]")) {
  const isPage = element === document.body;
  let socket: WebSocket | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const disconnect = (): void => {
    clearTimeout(timer);
    if (socket) socket.onclose = socket.onmessage = null;
    socket?.close();
  };
  const retry = (): void => {
    disconnect();
    document.body.classList.add("offline");
    timer = setTimeout(connect, RETRY_MS);
  };
  const listen = (): void => {
    clearTimeout(timer);
    if (isPage) timer = setTimeout(retry, SILENCE_MS);
  };
  const connect = (): void => {
    disconnect();
    socket = new WebSocket(`ws://${location.host}${element.dataset.live}${location.search}`);
    socket.onmessage = (message) => (listen(), show(message));
    socket.onclose = retry;
    listen();
  };
  element.addEventListener("query", (event) => {
    event.stopPropagation();
    connect();
  });
  // A hidden tab asks nothing of the cluster. A log stays connected, or it would lose its place.
  if (isPage) {
    document.addEventListener(
      "visibilitychange",
      () => document.hidden ? disconnect() : connect(),
    );
  }
  connect();
}
