/** The most that a message can show the model. */
export const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
const LONG_SIDE = 2048;

/** A phone's photo is larger than the model takes. A file that cannot be drawn is left as it is. */
export async function shrunk(file: File): Promise<File> {
  const image =
    file.type.startsWith("image/") &&
    file.size > MAX_IMAGE_BYTES &&
    (await createImageBitmap(file).catch(() => undefined));
  if (!image) return file;
  const scale = Math.min(1, LONG_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const pen = Object.assign(canvas.getContext("2d") as OffscreenCanvasRenderingContext2D, { fillStyle: "white" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  const type = "image/jpeg";
  return new File([await canvas.convertToBlob({ type, quality: 0.85 })], file.name.replace(/(\.\w+)?$/, ".jpg"), {
    type,
  });
}
