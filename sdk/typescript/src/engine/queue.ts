/** First in, first out. An array's own `shift` moves all that is left, once the array is large. */
export class Queue<Item> {
  #front: Item[] = [];
  #back: Item[] = [];

  get length(): number {
    return this.#front.length + this.#back.length;
  }

  get first(): Item | undefined {
    return this.#front.at(-1) ?? this.#back[0];
  }

  push(item: Item): void {
    this.#back.push(item);
  }

  shift(): Item | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), []];
    return this.#front.pop();
  }
}
