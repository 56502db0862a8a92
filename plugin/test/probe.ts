// A harness plugin for test/bench/plugin. Its tool times calls of another tool
// from inside the harness, in turn with one that does nothing.

import type { Context, Execution } from '../src/harness.ts'

interface Plan {
  tool: string
  arguments: unknown
  rounds: number
}

type Executor = { execute(call: Execution & { callId: string }): Promise<{ isError: boolean }> }

export const inject = ['tools']

export function apply(ctx: Context<'tools'> & { tools: Executor }): void {
  const register = (name: string, execute: (args: unknown, exec: Execution) => Promise<string>) =>
    ctx.tools.register({
      name,
      description: name,
      parameters: { type: 'object' },
      output: { schema: {}, render: (_, text) => [{ type: 'text', text }], presentationMeta: () => null },
      execute,
      isConcurrencySafe: () => true,
      presentResult: () => undefined,
    })

  register('nothing', async () => '')
  register('probe', async (args, { agent, signal }) => {
    const plan = args as Plan
    const times = { nothing: [] as number[], tool: [] as number[] }
    for (let round = 0; round < plan.rounds; round++) {
      for (const [name, list] of [
        ['nothing', times.nothing],
        [plan.tool, times.tool],
      ] as const) {
        const began = performance.now()
        const result = await ctx.tools.execute({ callId: `${name}${round}`, name, arguments: plan.arguments, agent, signal })
        list.push(Math.round(1000 * (performance.now() - began)))
        if (result.isError) throw new Error(JSON.stringify(result))
      }
    }
    return JSON.stringify(times)
  })
}
