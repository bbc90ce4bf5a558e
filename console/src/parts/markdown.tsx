import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

// HTML in the text stays text. An image is never loaded, since its address could carry the conversation away.
const COMPONENTS: Components = {
  img: ({ alt }) => <span className="chip">Image: {alt || "not shown"}</span>,
  a: ({ href = "", children }) =>
    /^(https?|mailto):/i.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer noopener">
        {children}
      </a>
    ) : (
      children
    ),
};

export const Markdown = memo(
  ({ text }: { text: string }): ReactNode => (
    <div className="markdown" dir="auto">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </div>
  ),
);
