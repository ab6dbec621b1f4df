-- | A random graph in the heap, and its edges on standard output.
--
-- > Tangle SEED NODES
--
-- Each line "node SP A B C" gives a node's stable pointer, and the nodes that it points at, with -1
-- for none. Nodes are numbered by line, from 0.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (forM_, void)
import Data.Array (Array, listArray, (!))
import Data.Bits (shiftR)
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr (castStablePtrToPtr, newStablePtr)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)

data Node = Node !Int Node Node Node | Nowhere

randoms :: Word -> [Int]
randoms = map (fromIntegral . (`shiftR` 33)) . tail . iterate (\x -> x * 6364136223846793005 + 1442695040888963407)

-- | Most edges are short and lead onward, so that some nodes dominate many.
edges :: Int -> Int -> [Int] -> [(Int, Int, Int)]
edges count i (a : b : c : rest) | i < count = (near a, rarely 2 (near b) b, rarely 7 (c `div` 7 `mod` count) c) : edges count (i + 1) rest
  where
    near r = min (count - 1) (i + 1 + r `div` 2 `mod` 3)
    rarely odds to r = if r `mod` odds == 0 then to else -1
edges _ _ _ = []

main :: IO ()
main = do
  [seed, count] <- map read <$> getArgs
  let links = edges count 0 (randoms (fromIntegral seed))
      nodes = listArray (0, count - 1) [Node i (at a) (at b) (at c) | (i, (a, b, c)) <- zip [0 ..] links] :: Array Int Node
      at i = if i < 0 then Nowhere else nodes ! i
  forM_ (zip [0 ..] links) $ \(i, (a, b, c)) -> do
    node <- evaluate (at i)
    case node of
      Node _ x y z -> mapM_ evaluate [x, y, z]
      Nowhere -> return ()
    pointer <- ptrToIntPtr . castStablePtrToPtr <$> newStablePtr node
    putStrLn (unwords ("node" : show (toInteger pointer) : map show [a, b, c]))
  performMajorGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= void . evaluate . length
