import { readText } from "../../support/read-file.ts";
import type { Entry } from "../config/entry.ts";
import type { UserSettings } from "../config/schema.ts";

export interface Credential {
  /** The value of the header of that name. */
  authorization?: string;
  cert?: string;
  key?: string;
  /** In milliseconds since the epoch. */
  expiresAt: number;
}

/** Files are rotated in place: service account tokens, and certificates that an agent renews. */
const REREAD_FILES_MS = 60_000;

/** Keeps a credential until it expires or is refused. Concurrent callers share one renewal. */
export class Credentials {
  readonly #load: () => Promise<Credential> | Credential;
  #current?: Credential;
  #loading?: Promise<Credential>;

  constructor(load: () => Promise<Credential> | Credential) {
    this.#load = load;
  }

  get(): Promise<Credential> {
    if (this.#current && Date.now() < this.#current.expiresAt) {
      return Promise.resolve(this.#current);
    }
    return this.#loading ??= Promise.resolve().then(this.#load)
      .then((credential) => this.#current = credential)
      .finally(() => this.#loading = undefined);
  }

  /** Gets a credential that differs from the refused one, if that is possible. */
  async replace(refused: Credential): Promise<Credential | undefined> {
    if (this.#current === refused) this.#current = undefined;
    const next = await this.get();
    const same = next.authorization === refused.authorization && next.cert === refused.cert;
    return same ? undefined : next;
  }
}

/** What the kubeconfig itself holds or points to. */
export function storedCredential(user: Entry<UserSettings>): Credential {
  const [cert, key] = [user.pem("client-certificate"), user.pem("client-key")];
  if (!cert !== !key) throw user.error([], "needs both a client certificate and a client key");
  return { authorization: authorization(user), cert, key, expiresAt: Date.now() + REREAD_FILES_MS };
}

/** Undefined for text that cannot be a header, which the HTTP client would echo in its error. */
export function bearer(token: string): string | undefined {
  return /^[\x20-\x7e]+$/.test(token.trim()) ? `Bearer ${token.trim()}` : undefined;
}

function authorization(user: Entry<UserSettings>): string | undefined {
  const { token, tokenFile, username, password = "", "auth-provider": provider } = user.settings;
  if (username || password) {
    return `Basic ${new TextEncoder().encode(`${username ?? ""}:${password}`).toBase64()}`;
  }
  if (!token && !tokenFile && !provider) return undefined;
  const [key, text] = tokenFile
    ? ["tokenFile", readText(user.resolve(tokenFile))]
    : token
    ? ["token", token]
    : ["auth-provider", provider?.config?.["id-token"] ?? ""];
  const header = bearer(text);
  if (!header) throw user.error([key], "expected a token: one line of ASCII text");
  return header;
}
