const REMEMBERED = 64;

/** An early event reaches a stream twice, in either order: as a notice, and from the log. Gives whether an id is new to it. */
export function sentOnce(lastEventId: string | undefined): (id: string) => boolean {
  const sent = new Set([lastEventId]);
  return (id) => {
    if (sent.has(id)) return false;
    sent.add(id);
    if (sent.size > REMEMBERED) sent.delete(sent.values().next().value);
    return true;
  };
}
