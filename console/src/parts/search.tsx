import { type ReactNode, useEffect, useState } from "react";
import { usePlaceState } from "./place.ts";

/** Each search reads messages and counts against the tenant's rate, so it waits for a pause in typing. */
const PAUSE_MS = 300;
const MAX_CHARS = 200;

/** The words to search sessions for, and the box that they are typed in. */
export function useSearch(label: string): [string, ReactNode] {
  const [typed, type] = usePlaceState("search", "");
  const [settled, settle] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => settle(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return [
    typed && settled.trim(),
    <input
      key="search"
      type="search"
      aria-label={label}
      placeholder={label}
      autoComplete="off"
      dir="auto"
      maxLength={MAX_CHARS}
      value={typed}
      onChange={({ target }) => type(() => target.value)}
    />,
  ];
}
