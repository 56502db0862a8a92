// A harness plugin for test/bench/apps. Its tool calls another at a steady pace,
// kills that one's server now and then, and counts the calls that fail.

import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import type { Context, Execution } from '../src/harness.ts'

interface Plan {
  tool: string
  pidFile: string
  calls: number
  kills: number
  gapMs: number
}

type Executor = { execute(call: Execution & { callId: string }): Promise<{ isError: boolean }> }

export const inject = ['tools']

export function apply(ctx: Context<'tools'> & { tools: Executor }): void {
  ctx.tools.register({
    name: 'killer',
    description: 'killer',
    parameters: { type: 'object' },
    output: { schema: {}, render: (_, text: string) => [{ type: 'text', text }], presentationMeta: () => null },
    isConcurrencySafe: () => true,
    presentResult: () => undefined,
    async execute(args, { agent, signal }) {
      const { tool, pidFile, calls, kills, gapMs } = args as Plan
      const call = (id: number) => ctx.tools.execute({ callId: `${tool}${id}`, name: tool, arguments: {}, agent, signal })
      while ((await call(-1)).isError) await setTimeout(100, null, { signal })
      const killed = new Set<number>()
      let [failed, slowestMs] = [0, 0]
      for (let i = 0; i < calls; i++) {
        const began = performance.now()
        const result = call(i)
        const pid = Number(readFileSync(pidFile, 'utf8'))
        // A server that has not come back from one kill is spared the next.
        if (i % (calls / kills) === 0 && pid > 0 && !killed.has(pid)) {
          killed.add(pid)
          process.kill(pid, 'SIGKILL')
        }
        if ((await result).isError) failed++
        slowestMs = Math.max(slowestMs, performance.now() - began)
        await setTimeout(gapMs)
      }
      return JSON.stringify({ failed, kills: killed.size, slowestMs })
    },
  })
}
