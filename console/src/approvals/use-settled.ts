import { type RefObject, useEffect, useState } from "react";

/** A button that has just appeared or moved may be under a pointer that was meant for another. */
const SETTLE_MS = 800;

/** False for a moment after `place` has changed, or something above `element` on its page has grown or shrunk. */
export function useSettled(place: string, element?: RefObject<HTMLElement | null>): boolean {
  const [top, setTop] = useState(0);
  useEffect(() => {
    const own = element?.current;
    const page = own?.closest(".page");
    if (!own || !page) return;
    const observer = new ResizeObserver(() =>
      setTop(Math.round(own.getBoundingClientRect().top - page.getBoundingClientRect().top)),
    );
    observer.observe(page);
    return () => observer.disconnect();
  }, [element]);
  const [settledAt, settle] = useState<string>();
  const at = `${place} ${top}`;
  useEffect(() => {
    const timer = setTimeout(() => settle(at), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [at]);
  return settledAt === at;
}
