// Gets layers into a repository, and remembers there the ones that were costly to make.
import pLimit from "p-limit";
import { basename, join } from "pathe";
import type { ImageFile } from "../job/image-recipe.ts";
import { abortable } from "../support/abort.ts";
import { formatBytes } from "../support/amounts.ts";
import { canonicalJson } from "../support/data.ts";
import { MIB } from "../support/read-file.ts";
import { plural, printable } from "../support/text.ts";
import { chunksOf, inputsOf, pack, type PackedLayer, sizeOf } from "./file-layers.ts";
import { type AddedLayer, imageOfLayer, layerOfImage } from "./layering.ts";
import type { Blob } from "./registry/digests.ts";
import { sha256Of } from "../support/sha256.ts";
import type { Repository } from "./registry/repository.ts";
import type { Content } from "./registry/transport.ts";
import { claimTag, findTagged, prepare, type StoredImage } from "./stored-image.ts";
import type { ImageOptions } from "./types.ts";

/** Less than this is packed again sooner than it is looked up. */
const WORTH_REMEMBERING = MIB / 2;
const PROGRESS_EVERY_MS = 5_000;
/** Leaves one of the repository's connections for short requests. */
const TRANSFERS_AT_ONCE = 3;

/** A layer that a pod made. */
export type InstalledLayer = PackedLayer & Pick<AddedLayer, "kind" | "env" | "versions">;

/** The tag of whatever these inputs make. */
export function tagOf(kind: string, inputs: unknown): string {
  return `${kind}-${sha256Of(canonicalJson(inputs)).slice(0, 40)}`;
}

const turns = new Map<string, Promise<unknown>>();

export class LayerStore {
  readonly #to: Repository;
  readonly #base: StoredImage;
  readonly #folder: string;
  readonly #options: ImageOptions;
  readonly #transfer = pLimit(TRANSFERS_AT_ONCE);

  constructor(to: Repository, base: StoredImage, folder: string, options: ImageOptions) {
    this.#to = to;
    this.#base = base;
    this.#folder = folder;
    this.#options = options;
  }

  /** Builds in this process take turns at one thing, so that the second finds it done. */
  inTurn<T>(thing: string, work: () => Promise<T>): Promise<T> {
    const key = `${this.#to.image.name} ${thing}`;
    const before = turns.get(key);
    const result = abortable(Promise.resolve(before), this.#options.signal).then(work);
    const over = Promise.allSettled([before, result]).then(() => {
      if (turns.get(key) === over) turns.delete(key);
    });
    turns.set(key, over);
    return result;
  }

  async recall(tag: string): Promise<AddedLayer | undefined> {
    const image = await findTagged(this.#to, tag);
    return image?.layers.length === 1 ? layerOfImage(tag.split("-")[0], image) : undefined;
  }

  copy(from: Repository, layer: Blob): Promise<void> {
    return this.#push(layer, from.content(layer), `a layer of ${from.image.name}`, from);
  }

  async addInstalled(tag: string, layer: InstalledLayer): Promise<AddedLayer> {
    await this.#pushPacked(layer, `the ${layer.kind} layer`);
    return await this.#remember(tag, layer);
  }

  addFiles(files: readonly ImageFile[]): Promise<AddedLayer> {
    const tag = tagOf("files", inputsOf(files));
    const total = sizeOf(files);
    const name = files.length > 1
      ? plural(files.length, "file")
      : printable(basename(files[0].path));
    const make = async (): Promise<AddedLayer> => {
      const path = join(this.#folder, tag);
      const packed = await this.#transfer(() =>
        pack(files, path, this.#meter("Packing", name, total), this.#options.signal)
      );
      await this.#pushPacked(packed, name);
      await Deno.remove(path);
      return { ...packed, kind: "files", env: {}, versions: [] };
    };
    if (total < WORTH_REMEMBERING) return make();
    return this.inTurn(
      tag,
      async () => await this.recall(tag) ?? this.#remember(tag, await make()),
    );
  }

  async #remember(tag: string, layer: AddedLayer): Promise<AddedLayer> {
    await claimTag(this.#to, tag, await prepare(this.#to, imageOfLayer(this.#base, layer)));
    return layer;
  }

  #pushPacked(layer: PackedLayer, name: string): Promise<void> {
    return this.#push(layer, { size: layer.size, open: () => chunksOf(layer.path) }, name);
  }

  #push(blob: Blob, { size, open }: Content, name: string, from?: Repository): Promise<void> {
    const meter = (): (bytes: number) => void => this.#meter("Pushing", name, size);
    async function* counted(): AsyncIterable<Uint8Array> {
      const count = meter();
      for await (const chunk of open()) {
        yield chunk;
        count(chunk.length);
      }
    }
    return this.inTurn(blob.digest, async () => {
      if (await this.#to.has(blob)) return;
      await this.#transfer(() => this.#to.upload(blob, { size, open: counted }, from?.image));
    });
  }

  /** Says that a large piece of work starts, and then now and then how far it is. */
  #meter(reason: "Packing" | "Pushing", name: string, total: number): (bytes: number) => void {
    let [done, toldAt] = [0, performance.now()];
    const tell = (): void => {
      const amount = `${done > 0 ? `${formatBytes(done)} of ` : ""}${formatBytes(total)}`;
      const message = `${reason} ${name} (${amount})`;
      this.#options.onProgress?.({ reason, message, bytes: { done, total } });
      toldAt = performance.now();
    };
    if (total >= MIB) tell();
    return (bytes) => {
      done += bytes;
      if (performance.now() - toldAt >= PROGRESS_EVERY_MS) tell();
    };
  }
}
