import type { Binary } from './binary.ts'
import type { Context } from './harness.ts'

export function mountIde(_ctx: Context<'tools' | 'subprocess'>, _binary: Binary): void {}
