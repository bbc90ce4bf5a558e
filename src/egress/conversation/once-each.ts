/** Remembers what `work` makes of each object for as long as that lives. A conversation's old messages come with every request. */
export function onceEach<Item extends object, Value>(work: (item: Item) => Value): (item: Item) => Value {
  const known = new WeakMap<Item, Value>();
  return (item) => {
    if (!known.has(item)) known.set(item, work(item));
    return known.get(item) as Value;
  };
}
