import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/inbox.css";
import "./styles/conversation.css";
import "./styles/composer.css";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
