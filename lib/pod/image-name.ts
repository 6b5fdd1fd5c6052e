/** A reference to an image, as container runtimes read it. */
export interface ImageName {
  /** As it was written, without its tag and digest. */
  name: string;
  /** A host, perhaps with a port. */
  registry: string;
  /** The path in that registry. */
  repository: string;
  tag?: string;
  digest?: string;
}

export const DOCKER_HUB = "docker.io";

const PARTS = /^(.{1,255}?)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[a-f\d]{64}))?$/;
const HOST = /^(?:[a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(?::\d+)?$/i;
const FOLDER = /^[a-z\d]+(?:(?:\.|__?|-+)[a-z\d]+)*$/;

/** Undefined if no registry would accept the text. */
export function parseImageName(text: string): ImageName | undefined {
  const [, name = "", tag, digest] = PARTS.exec(text) ?? [];
  const [first, ...rest] = name.split("/");
  const namesHost = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first);
  const folders = namesHost ? rest : [first, ...rest];
  if (namesHost && !(HOST.test(first) && URL.canParse(`https://${first}`))) return undefined;
  if (!folders.every((folder) => FOLDER.test(folder))) return undefined;
  const registry = namesHost ? registryAt(first) : DOCKER_HUB;
  if (registry === DOCKER_HUB && folders.length === 1) folders.unshift("library");
  return { name, registry, repository: folders.join("/"), tag, digest };
}

/** Docker Hub has several hosts. */
export function registryAt(host: string): string {
  return host.toLowerCase().replace(/^(?:index|registry-1)\.docker\.io$/, DOCKER_HUB);
}

/** Whether images can be pushed to it. A name of one word would be one of Docker's own images. */
export function isRepository(text: string): boolean {
  return text.includes("/") && parseImageName(text)?.name === text;
}
