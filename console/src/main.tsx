import { createRoot } from "react-dom/client";
import { App, takeKeyFromLink } from "./app.tsx";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/conversation.css";

takeKeyFromLink();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
