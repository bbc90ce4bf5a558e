import { type ReactNode, useEffect, useState } from "react";
import { limitedUntil } from "../api/pace.ts";
import { useStore } from "../api/store.ts";

/** The page's one notice of a rate limit. */
export function Busy(): ReactNode {
  const until = useStore(limitedUntil);
  return until !== undefined && <Countdown until={until} />;
}

function Countdown({ until }: { until: number }): ReactNode {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((count) => count + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <p className="notice warn" role="status">
      <span>
        The service is busy, so nothing can be sent or loaded for{" "}
        <span role="timer">{Math.max(1, Math.ceil((until - Date.now()) / 1000))} s</span>.
      </span>
    </p>
  );
}
