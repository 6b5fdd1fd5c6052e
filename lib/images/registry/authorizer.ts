import { Buffer } from "node:buffer";
import type { ApiError } from "../../kube/api.ts";
import type { Env } from "../../kube/config/entry.ts";
import type { ImageName } from "../../pod/image-name.ts";
import { getOwn, parseJson } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { refusalOf } from "./failures.ts";
import { findLogin, type Login } from "./login.ts";
import {
  bytesOf,
  contentOf,
  nextUrl,
  type Reply,
  type Request,
  textOf,
  type Transport,
} from "./transport.ts";

/** What a 401 asks for. Without a realm, it asks for the password itself. */
interface Challenge {
  realm?: URL;
  service?: string;
}

/** Sends requests to one repository with the login or the token that its registry asks for. */
export class Authorizer {
  readonly #transport: Transport;
  readonly #image: ImageName;
  readonly #origin: string;
  readonly #findLogin: () => Promise<Login | undefined>;
  #login?: Promise<Login | undefined>;
  #challenge?: Challenge;
  /** By the rights that they were asked for. */
  readonly #authorizations = new Map<string, Promise<string | undefined>>();
  readonly #secrets: string[] = [];

  constructor(transport: Transport, image: ImageName, url: URL, env: Env, signal?: AbortSignal) {
    this.#transport = transport;
    this.#image = image;
    this.#origin = url.origin;
    this.#findLogin = () => findLogin(image, env, signal);
  }

  /** `scopes` are the rights that the request needs, such as `repository:NAME:pull,push`. */
  async send(request: Request, scopes: readonly string[]): Promise<Reply> {
    if (request.url.origin !== this.#origin) return await this.#transport.send(request);
    const key = scopes.join(" ");
    const authorize = (challenge: Challenge): Promise<string | undefined> =>
      this.#authorizations.getOrInsertComputed(
        key,
        () =>
          this.#answer(challenge, scopes).catch((error) => {
            this.#authorizations.delete(key);
            throw error;
          }),
      );
    const first = this.#challenge && authorize(this.#challenge);
    const reply = await this.#transport.send({ ...request, authorization: await first });
    const challenge = reply.status === 401 && reply.url.origin === this.#origin &&
      challengeOf(reply);
    if (!challenge) return reply;
    await bytesOf(reply);
    this.#challenge = challenge;
    // The token has expired, unless another request has already replaced it.
    if (this.#authorizations.get(key) === first) this.#authorizations.delete(key);
    return await this.#transport.send({ ...request, authorization: await authorize(challenge) });
  }

  /** The error for a reply that is not a success. A refusal says whose login was refused. */
  async refusal(reply: Reply): Promise<ApiError> {
    if (reply.status !== 401 && reply.status !== 403) return await refusalOf(reply, this.#secrets);
    const source = (await this.#login)?.source;
    const command = `docker login ${this.#image.registry}`;
    const fix = source
      ? `Check the rights of the login from ${source}, or log in again: ${command}`
      : this.#login && `No login to this registry was found. Log in with: ${command}`;
    return await refusalOf(reply, this.#secrets, fix);
  }

  async #answer(challenge: Challenge, scopes: readonly string[]): Promise<string | undefined> {
    const login = await (this.#login ??= this.#findLogin());
    const { basic, identityToken, registryToken } = login ?? {};
    this.#secrets.push(...secretsOf(login));
    const password = basic ? `Basic ${basic}` : undefined;
    if (!challenge.realm) return password;
    if (registryToken) return `Bearer ${registryToken}`;

    const url = new URL(challenge.realm);
    const fields = identityToken ? new URLSearchParams() : url.searchParams;
    if (challenge.service) fields.set("service", challenge.service);
    let request: Request = { method: "GET", url, authorization: password };
    if (identityToken) {
      fields.set("scope", scopes.join(" "));
      fields.set("grant_type", "refresh_token");
      fields.set("refresh_token", identityToken);
      fields.set("client_id", "spark-on-k8s");
      const body = contentOf(new TextEncoder().encode(String(fields)));
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      request = { method: "POST", url, headers, body, confidential: true };
    } else for (const scope of scopes) fields.append("scope", scope);

    const reply = await this.#transport.send(request);
    if (reply.status !== 200) throw await this.refusal(reply);
    const answer = parseJson(await textOf(reply));
    const token = getOwn(answer, "token") || getOwn(answer, "access_token");
    if (typeof token !== "string" || /[^!-~]/.test(token)) {
      throw new SparkOnK8SError("api_error", `${url.origin} did not answer with a token`);
    }
    this.#secrets.push(token);
    return `Bearer ${token}`;
  }
}

function challengeOf({ headers, url }: Reply): Challenge | undefined {
  const header = headers["www-authenticate"] ?? "";
  const [, bearer] = /(?:^|,)\s*Bearer\s(.*)/i.exec(header) ?? [];
  if (!bearer) return /(?:^|,)\s*Basic\b/i.test(header) ? {} : undefined;
  const field = (name: string): string | undefined =>
    new RegExp(`\\b${name}\\s*=\\s*(?:"([^"]*)"|([^\\s,]*))`, "i").exec(bearer)?.slice(1).join("");
  return { realm: nextUrl(field("realm"), url), service: field("service") };
}

function secretsOf(login: Login | undefined): string[] {
  const { basic = "", identityToken = "", registryToken = "" } = login ?? {};
  const password = Buffer.from(basic, "base64").toString().replace(/^[^:]*:/, "");
  return [basic, password, identityToken, registryToken].filter(Boolean);
}
