import { afterAll, beforeEach } from "vitest";
import { openScope } from "./cleanup.ts";

const closeFileScope = openScope();
afterAll(() => closeFileScope());
beforeEach(() => openScope());
