// What outlives a reload of the page, for as long as its tab lasts.

const version = 1

export function save(key: string, value: unknown): void {
  sessionStorage.setItem(`toolkeeper:${key}`, JSON.stringify({ version, value }))
}

export function load<Value>(key: string): Value | undefined {
  const stored = JSON.parse(sessionStorage.getItem(`toolkeeper:${key}`) ?? 'null')
  return stored?.version === version ? stored.value : undefined
}

export function forget(key: string): void {
  sessionStorage.removeItem(`toolkeeper:${key}`)
}
