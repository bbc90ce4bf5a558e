import { type RefObject, useLayoutEffect, useRef } from "react";

/** This close to the end, the view follows new events. */
const FOLLOW_PX = 120;

/** Keeps a scroller at its end until the reader scrolls up, and takes it there again when `lastSent` changes. */
export function useFollowing(lastSent: string | undefined): RefObject<HTMLDivElement | null> {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    const view = scroller.current as HTMLElement;
    let top = 0;
    const observer = new ResizeObserver(() => {
      if (!following.current) return;
      view.scrollTo(0, view.scrollHeight);
      top = view.scrollTop;
    });
    for (const box of [view, view.firstElementChild as Element]) observer.observe(box);
    // A scroll is reported a frame late, when more may have been added. So being far from the end is not enough to stop.
    view.onscroll = () => {
      if (view.scrollHeight - view.scrollTop - view.clientHeight < FOLLOW_PX) following.current = true;
      else if (view.scrollTop < top) following.current = false;
      top = view.scrollTop;
    };
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (lastSent) following.current = true;
  }, [lastSent]);
  return scroller;
}
