-- | Structures to draw. It prints "NAME ROOT" for each, and for those that are compared with dot, a
-- line "NAME.dot STATEMENT" for each closure.
module Main (main) where

import Control.DeepSeq (NFData, force)
import Control.Exception (evaluate)
import Control.Monad (forM_, void)
import Data.Array (listArray, (!))
import Data.Map.Internal (Map (..), fromList)
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr (castStablePtrToPtr, newStablePtr)
import System.IO (hFlush, stdout)
import System.Mem (performGC)

data Ring = Ring Ring Int Ring

data Tangle = Tangle Tangle Tangle Tangle Tangle

announce :: String -> a -> IO ()
announce name value = do
  number <- toInteger . ptrToIntPtr . castStablePtrToPtr <$> newStablePtr value
  putStrLn (name ++ " sp:" ++ show number)

evaluated :: NFData a => String -> a -> IO ()
evaluated name value = evaluate (force value) >>= announce name

ring :: Int -> IO Ring
ring size = do
  let cells = listArray (0, size - 1) [Ring (at (n - 1)) n (at (n + 1)) | n <- [0 .. size - 1]]
      at n = cells ! (n `mod` size)
  forM_ cells $ \(Ring before n after) -> evaluate before >> evaluate n >> evaluate after
  evaluate (at 0)

tangle :: Int -> IO Tangle
tangle size = do
  let cells = listArray (0, size - 1) (map cell [0 .. size - 1])
      cell n = Tangle (at (n + 1)) (at (n * n)) (at (n * 37 + 5)) (at (n * n * n + 11))
      at n = cells ! (n `mod` size)
  forM_ cells $ \(Tangle a b c d) -> mapM_ evaluate [a, b, c, d]
  evaluate (at 0)

-- | Numbers too large for the runtime's static copies, so that each is a closure in the heap.
numbers :: Int -> [Int]
numbers count = take count [1000 ..]

edge :: String -> String -> String
edge from to = from ++ " -> " ++ to ++ ";"

mapEdges :: Map Int Int -> [String]
mapEdges Tip = []
mapEdges (Bin _ key _ left right) =
  map (edge (node key)) (['k' : show key, 'v' : show key] ++ [node k | Bin _ k _ _ _ <- [left, right]])
    ++ mapEdges left
    ++ mapEdges right
  where
    node k = 'n' : show k

listEdges :: [Int] -> [String]
listEdges xs = concat [map (edge ('n' : show x)) ['v' : show x, 'n' : show (x + 1)] | x <- xs]

main :: IO ()
main = do
  let table = fromList [(key, key * 2) | key <- numbers 333]
      list = numbers 500
  evaluated "map" table
  evaluated "list" list
  forM_ (mapEdges table) (putStrLn . ("map.dot " ++))
  forM_ (listEdges list) (putStrLn . ("list.dot " ++))
  ring 100000 >>= announce "ring"
  tangle 150 >>= announce "tangle"
  evaluated "strings" [take 10000 (cycle (show n)) | n <- numbers 150]
  evaluated "fan" (replicate 200 (Just list))
  evaluated "long" (numbers 2000000)
  evaluated "wide" (fromList [(key, show key) | key <- numbers 100000])
  evaluated "list100k" (numbers 50000)
  evaluated "list1m" (numbers 500000)
  evaluated "map100k" (fromList [(key, key * 2) | key <- numbers 33333])
  evaluated "map1m" (fromList [(key, key * 2) | key <- numbers 333333])
  evaluated "doubles" (map (sqrt . fromIntegral) (numbers 500000) :: [Double])
  performGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= void . evaluate . length
