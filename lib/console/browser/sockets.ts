import type { morph } from "./morph.ts";

/**
 * Gives each element with `data-live` a WebSocket. Each message is HTML, whose elements replace those
 * with the same IDs or, with `data-keep`, add to their children and keep that many.
 */
export function keepLive(
  update: typeof morph,
  append: (list: HTMLElement, more: HTMLElement) => void,
  onShown: () => void,
): void {
  const RETRY_MS = 2000;
  /** A page hears from the console every second. A dead connection closes only much later. */
  const SILENCE_MS = 10_000;

  function show({ data }: MessageEvent<string>): void {
    const template = document.createElement("template");
    template.innerHTML = data;
    for (const part of [...template.content.children] as HTMLElement[]) {
      const target = document.getElementById(part.id);
      if (target) (part.dataset.keep ? append : update)(target, part);
    }
    document.body.classList.remove("offline");
    onShown();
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
    // A tab that nobody sees asks nothing of the cluster. A log would lose its place.
    if (isPage) {
      document.addEventListener(
        "visibilitychange",
        () => document.hidden ? disconnect() : connect(),
      );
    }
    connect();
  }
}
