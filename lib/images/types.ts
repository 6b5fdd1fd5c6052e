import type { RegistryOptions } from "./registry/repository.ts";

/** An image that is whole in its registry. */
export interface BuiltImage {
  /** The image by its digest, as pods name it. */
  reference: string;
  /** The image that it was built on, by its digest. */
  base: string;
  /** The processor that it runs on, in the words of the node label `kubernetes.io/arch`. */
  architecture: string;
  /** False if the registry already had it. */
  built: boolean;
  /** What was installed, by kind: `python` has `name==version`, and `packages` has Maven's. */
  versions: Record<string, string[]>;
}

/** A step of a build that has begun, or a long one that goes on. */
export interface ImageProgress {
  /** One word for the step. */
  reason: "BuildingImage" | "Installing" | "Packing" | "Pushing" | "RegistryRetry";
  /** The same in words. */
  message: string;
  /** How much of a layer has been packed or pushed. */
  bytes?: { done: number; total: number };
}

export interface ImageOptions extends RegistryOptions {
  onProgress?: (progress: ImageProgress) => void;
  onWarning?: (message: string) => void;
}
