/** Something that keeps a monitor from a part of its work. */
export interface MonitorProblem {
  /** When it began. */
  since: string;
  /** What is wrong. */
  message: string;
}

/** One problem that comes and goes. `onChange` is told once of each beginning and end. */
export class Trouble {
  problem: MonitorProblem | null = null;
  readonly #onChange: (problem: MonitorProblem | null) => void;

  constructor(onChange: (problem: MonitorProblem | null) => void) {
    this.#onChange = onChange;
  }

  begin(message: string): void {
    if (!this.problem) this.#onChange(this.problem = { since: new Date().toISOString(), message });
  }

  end(): void {
    if (this.problem) this.#onChange(this.problem = null);
  }
}
