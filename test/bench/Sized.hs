-- | One structure of a given size, for benchmarks of how drawing scales.
--
-- > Sized SHAPE SIZE
--
-- It prints "root ROOT", and then "ready".
module Main (main) where

import Control.Concurrent (forkIO, newEmptyMVar, takeMVar, yield)
import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM_, void)
import Data.Array (listArray, (!))
import Data.IORef (IORef, newIORef, writeIORef)
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr (castStablePtrToPtr, newStablePtr)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performGC)

data Cell = Cell Cell Int Cell

data MutableCell = MutableCell (IORef MutableCell) Int (IORef MutableCell)

announceRoot :: a -> IO ()
announceRoot value = do
  pointer <- newStablePtr =<< evaluate value
  putStrLn ("root sp:" ++ show (toInteger (ptrToIntPtr (castStablePtrToPtr pointer))))

buildShape :: String -> Int -> IO ()
buildShape "ring" size = do
  let cells = [1001 .. 1000 + size] ++ cells :: [Int]
  _ <- evaluate (force (take (size + 1) cells))
  announceRoot cells
buildShape "doubly-linked-ring" size = do
  let cells = listArray (0, size - 1) [Cell (getCell (n - 1)) n (getCell (n + 1)) | n <- [0 .. size - 1]]
      getCell n = cells ! (n `mod` size)
  forM_ cells $ \(Cell previous n next) -> evaluate previous >> evaluate n >> evaluate next
  announceRoot (getCell 0)
buildShape "mutable-ring" size = do
  cells <- mapM (\n -> flip MutableCell n <$> newIORef undefined <*> newIORef undefined) [1 .. size]
  forM_ (zip cells (drop 1 (cycle cells))) $ \(cell@(MutableCell _ _ next), successor@(MutableCell previous _ _)) ->
    writeIORef next successor >> writeIORef previous cell
  mapM_ announceRoot (take 1 cells)
buildShape "waiters" size = do
  gate <- newEmptyMVar
  replicateM_ size (forkIO (takeMVar gate) >> yield)
  announceRoot gate
buildShape shape _ = fail ("unknown shape: " ++ shape)

main :: IO ()
main = do
  [shape, size] <- getArgs
  buildShape shape (read size)
  performGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= void . evaluate . length
