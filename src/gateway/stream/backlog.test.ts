import { expect, test } from "vitest";
import { ByteBudget } from "../memory/byte-budget.ts";
import { Backlog } from "./backlog.ts";

const start = (id: string) => ({ kind: "start", id, type: "agent.message" });
const text = (id: string, text: string) => ({ kind: "text", id, text });

function hear(backlog: Backlog, ...notices: (object | "")[]) {
  for (const notice of notices) backlog.hear(notice && JSON.stringify(notice));
}

function drain(backlog: Backlog) {
  const items = [];
  for (let item = backlog.next(); item; item = backlog.next()) items.push(item);
  return items;
}

test("previews and looks keep their order, and adjacent looks become one", () => {
  const backlog = new Backlog(["agent.message"]);
  hear(backlog, "", "", start("a"), text("a", "Hi"), "");
  expect(drain(backlog)).toEqual(["look", start("a"), text("a", "Hi"), "look"]);
});

test("a stored event that overtakes its previews is preceded by them and followed by none", () => {
  const backlog = new Backlog(["agent.message"]);
  hear(backlog, start("a"), text("a", "Hi"), "", start("b"));
  expect(backlog.conclude("a", "agent.message")).toEqual([start("a"), text("a", "Hi")]);
  backlog.conclude("c", "agent.message");
  hear(backlog, text("a", "late"), start("c"), text("c", "late"));
  expect(drain(backlog)).toEqual(["look", start("b")]);
});

test("once a preview is dropped for lack of room, so is the rest of its event, but not the next event", () => {
  const backlog = new Backlog(["agent.message"]);
  hear(backlog, start("a"), ...Array(1000).fill(text("a", "x".repeat(1000))));
  expect(JSON.stringify(drain(backlog)).length).toBeLessThan(300_000);
  hear(backlog, text("a", "after the gap"), start("b"), text("b", "Hi"));
  expect(drain(backlog)).toEqual([start("b"), text("b", "Hi")]);
});

test("the backlogs of one user's streams share a bound, and give back what their readers take", () => {
  const budget = new ByteBudget(3 * 100_000);
  const fill = () => {
    const backlog = new Backlog(["agent.message"], budget.hold({ tenant: "a", user: "ann" }));
    hear(backlog, start("a"), ...Array(200).fill(text("a", "x".repeat(1000))));
    return backlog;
  };
  const [first, second] = [fill(), fill()];
  expect(drain(second).length).toBeLessThan(20);
  expect(drain(first).length).toBeGreaterThan(100);
  expect(drain(fill()).length).toBeGreaterThan(100);
});
