import { createRoot } from "react-dom/client";
import { Widget } from "./widget.tsx";

const me: { name?: string; scripted: boolean } = await (await fetch("/me")).json();

createRoot(document.getElementById("shop") as HTMLElement).render(
  <>
    <main>
      <h1>Ridgeline Outdoors</h1>
      {me.name ? (
        <p>Hello, {me.name}. Your orders are A-1001, a backpack, and A-1002, a tent.</p>
      ) : (
        <form method="post" action="/sign-in">
          <button type="submit">Sign in as Alice</button>
        </form>
      )}
      <p className="note">To decide a large refund, open the manager's link that the server printed.</p>
      {me.scripted && <p className="note">The agent's replies are scripted. No model is behind them.</p>}
    </main>
    {me.name && <Widget />}
  </>,
);
