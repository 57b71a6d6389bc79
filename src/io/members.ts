import { EinpathError } from "../core/errors.js";

/** A file's arrays, by name. */
export interface Arrays<Each> extends Map<string, Each> {
  /** The members that are not in the map, such as arrays of text, with the refusal that `get` throws for each. */
  readonly unreadable: ReadonlyMap<string, EinpathError>;
}

/** A member that cannot be read does not stop the others, unless there are no others. */
export function arraysOf<Each>(members: Iterable<readonly [string, Each | EinpathError]>): Arrays<Each> {
  const arrays = new Map<string, Each>();
  const unreadable = new Map<string, EinpathError>();
  for (const [key, member] of members) {
    if (member instanceof EinpathError) unreadable.set(key, member);
    else arrays.set(key, member);
  }
  if (arrays.size === 0 && unreadable.size > 0) throw [...unreadable.values()][0];
  const get = (key: string): Each | undefined => {
    if (unreadable.has(key) && !arrays.has(key)) throw unreadable.get(key);
    return Map.prototype.get.call(arrays, key);
  };
  return Object.defineProperties(arrays, { get: { value: get }, unreadable: { value: unreadable } }) as Arrays<Each>;
}
